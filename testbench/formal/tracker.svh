// What makes the claims of tracker.sv inductive. The script connects these to the RAMs.
(* keep *) wire [2*25-1:0] heads;
(* keep *) wire [2*3-1:0] lows;
(* keep *) wire [4*8-1:0] words;
(* keep *) wire [2*8-1:0] evens, odds;
(* keep *) wire [32*16-1:0] slots;
(* keep *) wire [2*15-1:0] backlogs;
(* keep *) wire [2*24-1:0] queue;
`PROBE(sweeping, 1, dut.u_startup.u_sweep.state_valid)
`PROBE(job_valid, 1, dut.u_opener.job_valid)
`PROBE(job_qp, 24, dut.u_opener.job_qp)
`PROBE(job_psn, 24, dut.u_opener.job_psn)
`PROBE(job_phase, 3, dut.u_opener.phase)
`PROBE(job_left, 12, dut.u_opener.left)
localparam NONE = 0, PACKET = 1, POLL = 3, FLUSH = 4, START = 5, CLEAR = 6;

reg [2:0] done_for = 0;
always @(posedge clk) done_for <= init_done ? {done_for, 1'b1} : 0;
wire runs = init_done && &done_for;
`CLAIM(sweeps_first, !(init_done && sweeping))

// A name that ends in _2 or _1 belongs to the op whose outputs show 2 clocks or 1 clock from now, and any
// other to the op that shows now. RAMs are as they were before that op. Each fact is claimed a clock before
// those that follow from it, so that the solver takes small steps.
`define STAGED(name, bits, clocks, value) \
    `LATE(name``_2, bits, clocks, value) \
    `LATE(name``_1, bits, 1, name``_2) \
    `LATE(name, bits, 1, name``_1)
wire [24:0] head_row = heads[25*qp +: 25];
wire [14:0] backlog_row = backlogs[15*qp +: 15];
`STAGED(head_is_open, 1, 1, head_row[0])
`STAGED(head, 24, 1, head_row[24:1])
`STAGED(low, 3, 2, lows[3*qp +: 3])
`STAGED(marks, 16, 2, words[16*qp +: 16])
`LATE(copies, 16, 4, {odds[8*qp +: 8], evens[8*qp +: 8]})
`LATE(filed, 2, 3, slots[16*{qp, watched} +: 2])
`STAGED(backlog, 15, 1, backlog_row)

`PROBE(judged_work, 3, dut.classifying_opcode)
`PROBE(judged_qp, 24, dut.classifying_qp)
`PROBE(judged_psn, 24, dut.classifying_psn)
`PROBE(judged_low, 3, dut.u_classifier.lows_current)
`PROBE(judged_word, 8, dut.u_bitmap.words_current)
`PROBE(judged_near, 1, dut.u_classifier.position_late_near)
`PROBE(judged_in_window, 1, dut.u_classifier.position_late_in_window)
`PROBE(judged_may_release, 1, dut.u_classifier.position_late_may_release)
`PROBE(judged_waiting, 8, dut.u_classifier.waiting)
`PROBE(settled_stale, 24, dut.u_heads.old)
`PROBE(settled_head, 24, dut.u_heads.exact_psn)
`PROBE(settled_backlog, 13, dut.u_poller.backlogs_current_held)
`STAGED(work, 3, 3, judged_qp[0] == qp ? judged_work : NONE)
`STAGED(its_psn, 24, 3, judged_psn)
`LATE(its_low_2, 3, 3, judged_low)
`LATE(its_word_2, 8, 3, judged_word)
`LATE(may_release_2, 1, 3, judged_may_release)
`STAGED(stale, 24, 2, settled_stale)
`LATE(is_next_1, 1, 4, judged_near && judged_psn[2:0] == judged_low)
`LATE(in_window_1, 1, 4, judged_in_window)
`LATE(finds_1, 1, 4, judged_waiting[judged_low])
`LATE(exact_1, 24, 3, settled_head)
`LATE(count_1, 5, 3, settled_backlog[4:0])
wire moves_2 = runs && (work_2 == PACKET || work_2 == POLL || work_2 == FLUSH);
wire moves_1 = runs && head_is_open_1 && (work_1 == PACKET || work_1 == POLL || work_1 == FLUSH);
wire is_packet_1 = moves_1 && work_1 == PACKET;
wire [23:0] ahead_1 = its_psn_1 - head_1;
wire [3:0] lag_1 = head_1 - stale_1;

`CLAIM(low_is_the_heads, !(runs && head_is_open_2) || low_2 == head_2[2:0])
`CLAIM(low_is_forwarded, !moves_2 || its_low_2 == low_2)
`CLAIM(word_is_forwarded, !(moves_2 && work_2 == PACKET) || its_word_2 == marks_2[8*its_psn_2[3] +: 8])
`CLAIM(knows_it_is_open, !moves_2 || may_release_2 == head_is_open_2)
`CLAIM(count_is_forwarded, !moves_1 || count_1 == backlog_1[4:0])
`CLAIM(head_is_exact, !moves_1 || exact_1 == head_1)
`CLAIM(knows_the_next, !is_packet_1 || is_next_1 == (its_psn_1 == head_1))
`CLAIM(knows_the_window, !(is_packet_1 && in_window_1)
    || (ahead_1[23] ? &ahead_1[22:3] && ahead_1[2:0] + lag_1 >= 8 : ahead_1 < 16))
`CLAIM(finds_no_ghost, !(moves_1 && finds_1) || marks_1[head_1[3:0]] == head_1[4])

// The head moves by at most one a clock, and the stale head is that of 6 clocks before.
reg [6:1] steady = 0;
always @(posedge clk) steady <= runs && head_is_open_2 && work_2 != START ? {steady, 1'b1} : 0;
for (genvar age = 1; age <= 6; age++) begin : lag
    `LATE(old, 24, age, head_2)
    `LATE(beyond, 21, age, head_2[23:3] + 21'd1)
    wire [2:0] moved = head_2 - old;
    `LEMMA(!(runs && steady[age])
        || (moved <= age && head_2[23:3] == (head_2[2:0] < old[2:0] ? beyond : old[23:3])))
end
`CLAIM(lags_by_6, !(moves_2 && head_is_open_2) || (steady[6] && stale_2 == lag[6].old))

`LATE(is_job, 1, LATENCY - 1, job_valid && job_qp[0] == qp)
`LATE(next_psn, 24, LATENCY - 1, job_psn)
`LATE(phase, 3, LATENCY - 1, job_phase)
`LATE(left, 4, LATENCY - 1, job_left[3:0])

wire flushing = is_job && phase == FLUSH, starting = is_job && phase == START;
wire clearing = is_job && phase == CLEAR;
wire has_started = opening && !flushing && !starting;
wire has_head = is_open || has_started;

`CLAIM(job_is_sound, !job_valid || (job_qp < 2 && job_left < 16
    && (job_phase == NONE || job_phase == FLUSH || job_phase == START
        || (job_phase == CLEAR && job_left == 0))))
`CLAIM(job_is_the_open, !runs || (!(is_open && opening) && (!is_job || opening || opens)
    && (!opening || is_job || has_opened)))
`CLAIM(job_has_its_psn, !(runs && opening) || (clearing ? next_psn == {expected[23:3] + 21'd1, 3'd0}
    : has_started || next_psn == expected))
`CLAIM(starts_closed, !runs || is_open || opening || (!head_is_open && held == 0))
`CLAIM(head_is_expected, !(runs && has_head) || (head_is_open && head == expected))
`CLAIM(flush_empties, !(runs && opening) || (flushing && head_is_open) || held == 0)
`CLAIM(slot_is_filed, !(runs && held[watched]) || slot == filed)

for (genvar i = 0; i < 16; i++) begin : place
    wire [3:0] offset = i - head[3:0];
    wire lap = head[4] ^ (i < head[3:0]);
    wire is_kept = flushing ? head_is_open && offset <= left : clearing ? i / 8 == head[3] : has_head;
    `LEMMA(!runs || (is_kept ? (marks[i] == lap) == held[i] && copies[i] == marks[i] : !held[i]))
end

// The poller's count is right, and a QP that could release has its one place in the queue.
`PROBE(write_at, 16, dut.u_poller.u_queue.write_at)
`PROBE(read_at, 16, dut.u_poller.u_queue.read_at)
`PROBE(read_after, 16, dut.u_poller.u_queue.read_after)
`PROBE(in_ram, 1, dut.u_poller.u_queue.stored)
`PROBE(is_fetched, 1, dut.u_poller.u_queue.fetched)
`PROBE(fetched, 24, dut.u_poller.u_queue.ram_word)
`PROBE(is_shown, 1, dut.u_poller.u_queue.shown)
`PROBE(shown, 24, dut.u_poller.u_queue.oldest)
`PROBE(is_pushed, 1, dut.u_poller.u_queue.push)
`PROBE(pushed, 24, dut.u_poller.u_queue.tail)
`PROBE(is_popped, 1, dut.u_poller.leaves)

// A visit outlasts the polls of the one before, so one bit is enough for a ticket.
reg [7:0] pops = 0;
always @(posedge clk) pops <= init_done ? {pops, is_popped} : 0;
`CLAIM(visits_are_apart, !(runs && is_popped) || pops == 0)
`CLAIM(counts, !runs || backlog[4:0] == $countones(held))
`CLAIM(is_queued, !(runs && is_open && held[expected[3:0]]) || backlog[13])
`CLAIM(pointers, !runs || (write_at < 2 && read_at < 2 && read_after == !read_at
    && (in_ram || write_at == read_at)))
for (genvar row = 0; row < 2; row++) begin : queued
    wire [4:0] places = {
        is_pushed && pushed[0] == row,
        in_ram && write_at == read_at && queue[24*read_after[0]] == row,
        in_ram && queue[24*read_at[0]] == row,
        is_fetched && fetched[0] == row,
        is_shown && shown[0] == row
    };
    `LEMMA(!runs || $countones(places) == backlogs[15*row + 13])
end
