# Artificial rates that make the choices of `auto` clear, so that tests know which engine runs.
# The GPU does all work that it supports, unless the pixels would have to be downloaded.
start_up 1e-9
*.cpu.image 1
encode_*.cpu.image 1e20
down 1e6
