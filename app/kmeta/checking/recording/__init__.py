"""`kmeta run`: recording an unchanged program, and proving its launches."""
