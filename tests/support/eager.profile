# A made-up machine on which `auto` has no close calls, so that tests can tell who did the work.
# The GPU does all that it can, unless pixels would have to come back for it.
start_up 1e-9
*.cpu.image 1
encode_*.cpu.image 1e20
down 1e6
