import os

# Ray reads this variable on import. Without it, Ray finds its own address by routing to a public
# one, and listens there. Despite its name the variable applies on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
