// What makes the bound on a wait inductive: every place, window and credit is somewhere.
`PROBE(words, 28, dut.u_rows.u_states.rows.word_1,dut.u_rows.u_states.rows.word_0)
`PROBE(held, 2, dut.u_service.u_normal.queue.held)
`PROBE(queued_rows, 2, dut.u_service.u_normal.queue.entries[24],dut.u_service.u_normal.queue.entries[0])
`PROBE(preferred_held, 2, dut.u_service.u_preferred.queue.held)
`PROBE(places, 16, dut.u_service.u_normal_places.level)
`PROBE(popping, 1, dut.u_service.pop_normal)
`PROBE(credits_taken, 5, dut.u_service.outstanding)
`PROBE(credits_late, 3, dut.done,dut.u_service.turn_wasted,dut.u_service.served_at_once)
`PROBE(had_turn, 1, dut.rows_decision_normal_turn)
// The tasks on their way to a decision: three in the rows, the one that has the slot, and the next.
`PROBE(control, 2, arbiter.control_valid,arbiter.control_clear)
`PROBE(task_rows, 5, dut.u_rows.u_states.rows.rows,arbiter.granted_row[0],arbiter.control_row[0])
`PROBE(late_turns, 3, dut.u_rows.decide_normal_turn,dut.u_rows.compare_normal_turn,dut.u_rows.fetch_normal_turn)
`PROBE(early_turns, 2, arbiter.granted_normal_turn,arbiter.control_normal_turn)
`PROBE(late_ends, 3, dut.u_rows.decide_window_end,dut.u_rows.compare_window_end,dut.u_rows.fetch_window_end)
`PROBE(early_ends, 2, arbiter.granted_window_end,arbiter.control_window_end)

function [2:0] ones(input [7:0] bits);
    ones = 3'd0 + bits[0] + bits[1] + bits[2] + bits[3] + bits[4] + bits[5] + bits[6] + bits[7];
endfunction

wire [4:0] turns = {late_turns, early_turns} & {4'hF, control == 2'b10};
wire [4:0] window_ends = {late_ends, early_ends} & {4'hF, control == 2'b10};
wire [1:0] in_queue;
// The sweep has cleared both rows.
reg cleared = 0;
always @(posedge clock) if (&swept) cleared <= 1;

for (genvar r = 0; r < 2; r++) begin : each_row
    wire ecn_enabled, high_class, wanted, windowed, in_normal, in_preferred;
    wire [1:0] stale_windows = words[14*r+4 +: 2];
    assign {ecn_enabled, high_class, wanted, windowed, in_normal, in_preferred} = words[14*r+8 +: 6];
    assign in_queue[r] = in_normal;
    wire [4:0] tasks = r ? task_rows : ~task_rows;
    wire [1:0] queued = held & (r ? queued_rows : ~queued_rows) & {1'b1, !popping};

    `LEMMA(!cleared || (!in_preferred && stale_windows == 0 && (in_normal || windowed || !wanted)))
    `LEMMA(!cleared || in_normal == ones({turns & tasks, queued, joins && qp[0] == r}))
    `LEMMA(!cleared || row != r || windowed == ones({window_ends & tasks, open[0], served && ours}))
    `LEMMA(!cleared || row != r || wanted == ((waiting || (ours && accepted)) && !(ours && served)))
end

`CLAIM(sweeps_first, (cleared || sweeping) && !(sweeping && (started || outstanding || open || waiting)))
`CLAIM(has_one_window, open == in_window)
`CLAIM(queues_are_packed, held != 2'b10 && preferred_held == 0)
`CLAIM(counts_places, !cleared || places == ones({in_queue, had_turn}))
`CLAIM(counts_credits, {1'b0, credits_taken} + credits_late[0]
    == {1'b0, outstanding} + ones({credits_late[2:1], turns[4:1], turns[0] && !popping, had_turn}))
`CLAIM(keeps_to_the_limit, credits_taken <= notify_limit)
