"""The process that runs tasks on another machine than the server."""
