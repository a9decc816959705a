// The tracker releases each packet once, in order, and from the slot that it was given.
// One QP, picked freely, is followed from the ports alone. Every input is free, and so is `rst` after power-up.
`define LATE(name, bits, clocks, value) \
    wire [bits-1:0] name; \
    late #(bits, clocks) name``_line (.clk, .early(value), .late(name));

module late #(parameter BITS = 1, CLOCKS = 1) (input clk, input [BITS-1:0] early, output [BITS-1:0] late);
    reg [CLOCKS*BITS-1:0] line = 0;
    always @(posedge clk) line <= {line, early};
    assign late = line[(CLOCKS-1)*BITS +: BITS];
endmodule

module tracker (
    input clk, resets, open_valid, packet_valid, free_valid,
    input [23:0] open_qp, open_psn, packet_qp, packet_psn,
    input [15:0] free_slot
);
    localparam LATENCY = 12;
    localparam PASSED = 0, STORED = 1, DUPLICATE = 2, DROPPED = 2;

    reg started = 0;
    wire rst = resets || !started;
    wire init_done, open_ready, placement_valid, release_valid, idle;
    wire [1:0] placement_placing, release_exit;
    wire [15:0] placement_slot, release_slot;
    wire [23:0] release_qp, release_psn;
    rnic_cc_tracker dut (.*);

    (* anyconst *) reg qp;
    (* anyconst *) reg [3:0] watched;

    // The inputs whose outputs show on this clock.
    `LATE(arrives, 1, LATENCY, init_done && packet_valid)
    `LATE(its_qp, 1, LATENCY, packet_qp[0])
    `LATE(psn, 24, LATENCY, packet_psn)
    `LATE(opens, 1, LATENCY, open_valid && open_ready && open_qp[0] == qp)
    `LATE(first_psn, 24, LATENCY, open_psn)
    `LATE(has_opened, 1, LATENCY - 1, open_ready)

    reg is_open = 0, opening = 0, was_duplicated = 0;
    reg [23:0] expected = 0;
    // The stored packets, by the low bits of their PSNs, and the slot of the watched one.
    reg [15:0] held = 0, slot = 0;

    wire placed = init_done && arrives && its_qp == qp;
    wire passed = placed && placement_placing == PASSED;
    wire stored = placed && placement_placing == STORED;
    wire duplicate = placed && placement_placing == DUPLICATE;
    wire leaves = init_done && release_valid && release_qp[0] == qp;
    wire released = leaves && release_exit != DROPPED;
    wire unloaded = leaves && release_exit != PASSED;
    wire [23:0] ahead = psn - expected;
    wire is_held = ahead < 16 && held[psn[3:0]];

    always @(posedge clk) begin
        started <= 1;
        held <= (held | stored << psn[3:0]) & ~(unloaded << release_psn[3:0]);
        if (stored && psn[3:0] == watched) slot <= placement_slot;
        if (released) expected <= expected + 1;
        if (duplicate && is_held) was_duplicated <= 1;
        if (opening && has_opened) {is_open, opening} <= 2'b10;
        if (opens) {is_open, opening, expected} <= {2'b01, first_psn};
        if (!init_done) {is_open, opening, held} <= 0;
    end

    `CLAIM(answers_each_packet, !init_done || placement_valid == arrives)
    `CLAIM(releases_in_order, !released || (is_open && release_psn == expected))
    `CLAIM(passes_at_once, passed == (leaves && release_exit == PASSED) && (!passed || psn == expected))
    `CLAIM(never_refuses_the_next, !(placed && is_open && ahead == 0 && !is_held) || passed)
    `CLAIM(stores_once, !stored || (is_open && ahead != 0 && ahead < 16 && !is_held))
    `CLAIM(unloads_once, !leaves || unloaded == held[release_psn[3:0]])
    `CLAIM(unloads_its_slot, !(unloaded && release_psn[3:0] == watched) || release_slot == slot)
    `CLAIM(drops_only_to_open, !(leaves && release_exit == DROPPED) || opening)
    `CLAIM(open_leaks_nothing, !(init_done && opening && has_opened) || held == 0)
    `CLAIM(rests_only_when_done, !(init_done && idle && is_open && held[expected[3:0]]))
    `COVER(was_duplicated && released && unloaded && release_psn == 0 && watched == 0 && release_slot != 0)

`include "tracker.svh"
endmodule
