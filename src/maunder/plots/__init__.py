"""maunder.plots"""
