"""maunder.report"""
