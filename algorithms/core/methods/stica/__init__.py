"""Zones that share a rhythm (Jiang, Liu, Qin, Zhou and Liu 2021, doi:10.3390/ijgi10020067)."""
