"""Error rates of the liveness challenge, through HTTP."""
