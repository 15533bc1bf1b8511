"""A program that reads Vega-Lite specifications and prints their pictures. It imports nothing of gpufair."""

import json
import sys

import vl_convert

if __name__ == "__main__":
    wanted = json.load(sys.stdin)
    print(json.dumps([vl_convert.vegalite_to_svg(spec, sys.argv[1], allowed_base_urls=[]) for spec in wanted]))
