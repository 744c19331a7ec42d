"""The Python module, against what the commands give for the same recordings. Run by tests/cli/python_test.sh."""

import json
import os
import pickle
import signal
import subprocess
import threading
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import bbpool

CELL = "name: a, pci: 5, scs_khz: 30, prbs: 24, antennas: 4"
USERS = "users: [{rnti: 1, mcs: 10, prbs: 12}, {rnti: 2, mcs: 20, prb_start: 14, prbs: 6, dmrs: {ports: [0, 1]}}]"
SLOT = 15 * 512


def run(*arguments):
    command = [Path(os.environ["BBPOOL_BIN"], "bbpool"), *arguments]
    return [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines() if line[0] == "{"]


def configure(keys):
    Path("cell.yaml").write_text(f"pool: {{devices: 'cpu:2'}}\ncells: [{{{CELL}, {keys}}}]")
    return "cell.yaml"


def slots_of(name):
    """Slots by antennas by samples by I and Q."""
    return np.fromfile(f"{name}.sigmf-data", "<i2").reshape(-1, SLOT, 4, 2).transpose(0, 2, 1, 3)


def record(keys, slots, *options):
    run("radio", configure(keys), "--record", "rx.sigmf-meta", "--slots", str(slots), *options)
    return slots_of("rx"), run("decode", "cell.yaml", "rx.sigmf-meta")


def complex_of(integers):
    return (integers[..., 0] + 1j * integers[..., 1]) / 32768


def lines_of(results):
    return [{key: value.hex() if key == "payload" else value for key, value in vars(own).items()} for own in results]


def grid_of(samples):
    starts = 44 + np.arange(14) * (512 + 36)
    bodies = samples[:, starts[:, None] + np.arange(512)]
    return np.fft.fftshift(np.fft.fft(bodies, norm="ortho"), -1)[..., 256 - 144 : 256 + 144]


class Decoding(unittest.TestCase):
    def test_every_channel_gives_the_lines_of_the_command(self):
        pucch = "pucch: [{rnti: 3, format: 2, prb_start: 12, prbs: 2, symbol_start: 12, symbols: 2, csi1_bits: 9}]"
        prach = "prach: {config_index: 27, prb_start: 21, root_index: 1, zero_correlation_zone: 12}"
        slots, lines = record(f"uplink: {{{USERS}, {pucch}, {prach}}}", 6)
        self.assertEqual({line.get("channel") for line in lines}, {None, "pucch", "prach"})
        with bbpool.Decoder("cell.yaml", form="ci16") as decoder:
            for number, samples in enumerate(slots):
                decoder.submit(samples, number)
            self.assertRaisesRegex(bbpool.InputError, "in flight", decoder.decode, slots[0], 0)
            self.assertEqual([line for _ in slots for line in lines_of(decoder.collect())], lines)

    def test_any_order_type_level_or_form_gives_the_same_blocks(self):
        slots, lines = record(f"uplink: {{{USERS}}}", 1)
        samples = complex_of(slots[0])
        wide = np.zeros((8, 3 * SLOT), np.complex64)
        wide[::2, 5 : 5 + SLOT] = samples
        arrays = [(np.asarray(samples, np.complex64, order), 0) for order in "CF"]
        arrays += [(wide[::2, 5 : 5 + SLOT], 0), (samples[::-1], 0), (samples * 1e-20, -400), (samples * 1e9, 180)]
        for form, change in (("cf32", np.asarray), ("grid", grid_of)):
            decoder = bbpool.Decoder("cell.yaml", form=form)
            for array, gain_db in arrays:
                for block, line in zip(decoder.decode(change(array), 0), lines, strict=True):
                    self.assertEqual(block.payload.hex(), line["payload"])
                    self.assertAlmostEqual(block.power_dbfs, line["power_dbfs"] + gain_db, delta=0.15)

    def test_details_are_those_of_the_dump(self):
        slots, _ = record(f"uplink: {{{USERS}}}", 1)
        run("decode", "cell.yaml", "rx.sigmf-meta", "--dump", "dump")
        block = bbpool.Decoder("cell.yaml", form="ci16", details=True).decode(slots[0], 0)[1]
        for name, array in (("channel", block.channel_estimate), ("symbols", block.symbols), ("llrs", block.llrs)):
            np.testing.assert_array_equal(array, np.load(f"dump/slot0-rnti2-{name}.npy"), strict=True)

    def test_retransmissions_are_combined(self):
        config, random = configure("deadline_us: 2000"), np.random.default_rng(1)
        encoder, decoder = bbpool.Encoder(config, form="grid"), bbpool.Decoder(config, form="grid")
        grant = {"rnti": np.int64(7), "mcs": 16, "harq_id": 3}
        payload = random.bytes(encoder.block_bytes(7, 0, [grant]))
        passed = []
        for slot, rv in enumerate((0, 2)):
            grid = encoder.encode([{"rnti": 7, "payload": payload}], slot, [{**grant, "rv": rv}])
            grid += 0.35 * (random.normal(size=grid.shape) + 1j * random.normal(size=grid.shape))
            (block,) = decoder.decode(grid, slot, [{**grant, "rv": rv, "new_data": not rv}])
            passed.append((block.payload, block.transmissions))
        self.assertEqual(passed, [(None, None), (payload, 2)])

    def test_wrong_input_is_named_and_changes_nothing(self):
        slots, lines = record(f"uplink: {{{USERS}}}", 1)
        decoder, samples, grant = bbpool.Decoder("cell.yaml"), complex_of(slots[0]), {"rnti": 1, "mcs": 1}
        for words, *arguments in (
            ("7680 antennas", samples.T, 0),
            ("fft_size of 512", samples[:, 1:], 0),
            ("not float64", samples.real, 0),
            ("negative", samples, -1),
            ("out of range", samples, 2**64),
            ("in a list", samples, 0, grant),
            ("grants:2: mcs", samples, 0, [grant, {**grant, "mcs": 99}]),
            ("is for sfn 0 slot 3", samples, 0, [{**grant, "slot": 3}]),
            ("cannot hold a set", samples, 0, [{**grant, "dmrs": {1}}]),
        ):
            self.assertRaisesRegex(bbpool.InputError, words, decoder.decode, *arguments)
        self.assertEqual(decoder.decode(samples, 0, []), [])
        self.assertEqual(decoder.decode(samples, 0)[0].payload.hex(), lines[0]["payload"])
        self.assertRaisesRegex(ValueError, "none.yaml", bbpool.Decoder, "none.yaml")
        self.assertRaisesRegex(
            ValueError, "NaN", bbpool.Decoder("cell.yaml", form="grid").decode, grid_of(samples * np.nan), 0
        )
        self.assertRaises(TypeError, pickle.dumps, decoder)
        decoder.close()
        self.assertRaisesRegex(bbpool.Error, "closed", decoder.decode, samples, 0)

    def test_threads_take_turns_and_the_child_of_a_fork_gets_an_error(self):
        slots, lines = record(f"uplink: {{{USERS}}}", 8)
        decoder, got = bbpool.Decoder("cell.yaml", form="ci16"), {}
        threads = [threading.Thread(target=lambda n=n: got.update({n: decoder.decode(slots[n], n)})) for n in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual([line for n in range(8) for line in lines_of(got[n])], lines)
        if not (child := os.fork()):
            signal.alarm(60)
            try:
                decoder.decode(slots[0], 0)
            except bbpool.Error as error:
                decoder.close()
                os._exit("before a fork" not in str(error))
            os._exit(2)
        self.assertEqual(os.waitpid(child, 0)[1], 0)


class Encoding(unittest.TestCase):
    def encode_with_the_command(self, blocks, *options):
        Path("blocks.jsonl").write_text("\n".join(json.dumps(block) for block in blocks))
        run("encode", "cell.yaml", "blocks.jsonl", "-o", "tx.sigmf-meta", *options)
        return slots_of("tx")[0]

    def test_every_form_has_the_samples_of_the_command(self):
        encoder = bbpool.Encoder(configure(f"downlink: {{{USERS}}}"), form="ci16")
        csi_rs = {"channel": "csi_rs", "row": 1, "bitmap": "0001", "symbol": 5, "density": "3"}
        block = {"rnti": 2, "payload": "5a" * encoder.block_bytes(2, 3)}
        blocks = [{"sfn": 0, "slot": 3, **keys} for keys in (block, csi_rs)]
        wanted = self.encode_with_the_command(blocks)
        np.testing.assert_array_equal(encoder.encode(blocks, 3), wanted)
        np.testing.assert_array_equal(bbpool.Encoder("cell.yaml").encode(blocks, 3), complex_of(wanted))
        gain = 10 ** (-15 / 20) * np.sqrt(512 / 288)
        grid = bbpool.Encoder("cell.yaml", form="grid").encode(blocks, 3)
        np.testing.assert_allclose(grid, grid_of(complex_of(wanted)) / gain, atol=1e-3)
        self.assertFalse(encoder.encode([], 4).any())
        self.assertRaisesRegex(
            ValueError, "blocks:1: payload: has 1 byte", encoder.encode, [{**block, "payload": b"1"}], 3
        )
        self.assertRaisesRegex(ValueError, "blocks:2: rnti: 2 has a block", encoder.encode, [block, block], 3)

    def test_zero_forcing_takes_a_sounding(self):
        users = "users: [{rnti: 1, mcs: 4, srs: {symbol_start: 13, period_slots: 1}}]"
        slots, _ = record(
            f"uplink: {{users: [{{rnti: 9, mcs: 0, symbols: 12}}]}}, downlink: {{precoding: zf, {users}}}", 1
        )
        encoder = bbpool.Encoder("cell.yaml", form="ci16")
        blocks = [{"sfn": 0, "slot": 1, "rnti": 1, "payload": "c3" * encoder.block_bytes(1, 1)}]
        with self.assertWarnsRegex(UserWarning, "1 of 1 blocks were left out"):
            self.assertFalse(encoder.encode(blocks, 1).any())
        encoder.sound(slots[0], 0)
        wanted = self.encode_with_the_command(blocks, "--sounding", "rx.sigmf-meta")
        self.assertTrue(wanted.any())
        np.testing.assert_array_equal(encoder.encode(blocks, 1), wanted)


class Interruption(unittest.TestCase):
    def interrupt(self, module, method, *arguments):
        """As Python raises it: when the library has returned."""
        with mock.patch(f"bbpool.{module}.checked", side_effect=KeyboardInterrupt):
            self.assertRaises(KeyboardInterrupt, method, *arguments)

    def test_a_decoder_keeps_its_slots_in_step(self):
        slots, wanted = record(f"uplink: {{{USERS}}}", 2)
        decoder = bbpool.Decoder("cell.yaml", form="ci16")
        self.interrupt("_decoder", decoder.submit, slots[0], 0)
        self.assertRaisesRegex(bbpool.Error, "collect them first", decoder.decode, slots[1], 1)
        self.interrupt("_decoder", decoder.collect)
        self.assertEqual(lines_of(decoder.decode(slots[1], 1)), wanted[2:])


if __name__ == "__main__":
    unittest.main()
