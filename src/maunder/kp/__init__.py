"""maunder.kp"""
