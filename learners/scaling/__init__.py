"""Preprocessing: turning raw feature values into scaled ones that suit any learner."""
