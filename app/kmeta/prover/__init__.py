"""The one question that every check asks: is there a point where this holds?"""
