"""What a server process shares among its requests.

Start with `service`, which holds the process's resources, and `caller`, which every use case is
handed. `threads` keeps heavy work off the event loop, and `background` runs periodic jobs.
"""
