"""maunder.bayes"""
