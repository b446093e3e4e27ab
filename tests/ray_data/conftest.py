import os

# Ray reads this on import. Without it, it routes to a public address to learn its own, and listens
# there. Despite the name it holds on Linux too.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
