"""Calls every operation through a generated client.

Its arguments are the client's folder and the URL, and the examples are piped in. It runs
in the generator's environment, which has no kmeta.
"""

import importlib
import io
import json
import sys
import typing

sys.path.insert(0, sys.argv[1])
client = importlib.import_module("generated").Client(sys.argv[2], raise_on_unexpected_status=True)
File = importlib.import_module("generated.types").File
answers = {}
for name, example in json.load(sys.stdin).items():
    call = importlib.import_module(f"generated.api.operations.{name}{'_' * (name == 'slice')}").sync
    body_type = typing.get_type_hints(call)["body"]
    body = (
        File(io.BytesIO(bytes.fromhex(example)))
        if body_type is File
        else body_type.from_dict(example)
    )
    result = call(client=client, body=body)
    answers[name] = (
        result.payload.read().hex() if isinstance(result, File) else result and result.to_dict()
    )
json.dump(answers, sys.stdout)
