"""The check `races`: do two threads reach one byte in no fixed order?"""
