"""maunder.data"""
