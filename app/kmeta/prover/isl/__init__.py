"""Everything that imports islpy. It runs in the solver process only, and needs no Pydantic."""
