#!/usr/bin/env bash
# `bbpoold --schema`, as a validator of JSON Schema reads it.
root=$PWD
# shellcheck source=tests/cli/lib.sh
source tests/cli/lib.sh

# validate FILE...
validate() {
    python3 -c '
import json, sys, jsonschema, yaml
schema = json.load(open("schema.json"))
jsonschema.Draft7Validator.check_schema(schema)
for name in sys.argv[1:]:
    for error in jsonschema.Draft7Validator(schema).iter_errors(yaml.safe_load(open(name))):
        sys.exit(f"{name}: {error.json_path}: {error.message}")' "$@"
}

test_it_takes_every_example_and_finds_mistakes() {
    python3 -c 'import jsonschema, yaml' 2>/dev/null || skip "it needs Python with jsonschema and PyYAML"
    "$bin/bbpoold" --schema >schema.json
    validate "$root"/configs/{,*/}*.yaml "$root/packaging/bbpool.yaml"
    for mistake in 's/antennas/antenas/' 's/pci: 1/pci: 1008/' 's/scs_khz: 30/scs_khz: 45/' '/pci:/d'; do
        sed "$mistake" "$root/configs/demo.yaml" >bad.yaml
        exits 1 'bad.yaml: $.cells[0]' validate bad.yaml
    done
}

run_tests
