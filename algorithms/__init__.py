"""The Processing algorithms, a folder for each toolbox group."""
