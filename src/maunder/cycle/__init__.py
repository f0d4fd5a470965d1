"""maunder.cycle"""
