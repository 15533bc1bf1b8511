"""A program that reads Vega-Lite specifications and prints their pictures. It imports nothing of gpufair."""

import json
import sys

import vl_convert

if __name__ == "__main__":
    # The engine starts on first use, which can be while the specifications are still being made.
    vl_convert.vegalite_to_svg({"mark": "point", "data": {"values": []}}, sys.argv[1])
    # A line, since the input does not end while a process that a method forked still holds it.
    wanted = json.loads(sys.stdin.readline())
    print(json.dumps([vl_convert.vegalite_to_svg(spec, sys.argv[1], allowed_base_urls=[]) for spec in wanted]))
