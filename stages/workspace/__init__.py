"""A workspace's paths, settings, plans, git and DVC graph. No torch.

Nothing here can change a result, so plans leave this package's code out.
"""
