// The program engine's coalescer loses no byte and invents none. The watched events are those of one row, of
// one kind whose bytes add up, and with one value of the flag.
//
// Each goes into the row's open batch, whose slot then holds the sum of exactly those that the batch has got. A
// batch is ready as soon as the row is idle, and names the slot if and only if it has such an event.
module merge (
    input clock, request_valid, request_row, merges, acknowledges, ends_batch, flag,
    input [3:0] handler,
    input [31:0] bytes,
    input [5:0] free_id
);
    localparam ACK = 0, NACK = 2, DATA = 4, ACK_SLOT = 8;

    (* anyconst *) wire watched_row, watched_flag;
    (* anyconst *) wire [1:0] watched_kind;
    // The sums are checked in one batch, which may be any.
    (* anyconst *) wire [5:0] watched_id;
    wire [3:0] watched_handler = watched_kind == 0 ? ACK : watched_kind == 1 ? NACK : DATA;
    wire [2:0] slot = {watched_kind, watched_flag};

    wire takes_free_id, ready_valid, sum_place_valid;
    wire [23:0] ready_row;
    wire [10:0] ready_contents_others;
    wire [5:0] ready_id, sum_place_batch;
    wire [4:0] sum_place_slot;
    wire [31:0] sum;

    rnic_cc_programmable_program_engine_coalescer dut (
        .clock, .request_valid, .request_row({23'd0, request_row}), .request_merges(merges),
        .request_acknowledges(acknowledges), .request_handler(handler), .request_fields_bytes(bytes),
        .request_fields_flag(flag), .request_ends_batch(ends_batch), .request_clears(1'b0),
        .free_id, .takes_free_id, .ready_valid, .ready_row, .ready_id, .ready_contents_others,
        .sum_place_valid, .sum_place_batch, .sum_place_slot, .sum
    );
    `PROBE(words, 38, dut.u_rows.rows.word_1,dut.u_rows.rows.word_0)
    `PROBE(stored_sum, 32, dut.u_sums.word)
    `PROBE(sum_address, 9, dut.u_sums.watched)

    // The requests, until they meet their row's state 3 clocks later.
    reg [3:1] is_event = 0, is_watched = 0, is_end = 0;
    reg [31:0] bytes_1, bytes_2, bytes_3;
    // What the row should hold.
    reg started = 0, running = 0, open = 0, has_event = 0;
    reg [5:0] id;
    reg [31:0] total;
    // What should come out: a batch a clock later, and a sum after 5.
    reg is_ready = 0, ready_has_event;
    reg [5:1] sums = 0;
    reg [5*32-1:0] totals;

    wire closes = (is_event[3] && !running) || (is_end[3] && open);
    wire [5:0] new_id = open ? id : free_id;
    wire [31:0] new_total = has_event ? total + bytes_3 : bytes_3;

    always @(posedge clock) begin
        is_event <= {is_event, merges && request_row == watched_row};
        is_watched <= {is_watched, merges && request_row == watched_row && handler == watched_handler && flag == watched_flag};
        is_end <= {is_end, ends_batch && request_row == watched_row};
        {bytes_3, bytes_2, bytes_1} <= {bytes_2, bytes_1, bytes};
        started <= 1;
        running <= is_event[3] || (is_end[3] ? open : running);
        open <= (open || is_event[3]) && !closes;
        has_event <= (has_event || is_watched[3]) && !closes;
        id <= new_id;
        if (is_watched[3]) total <= new_total;
        is_ready <= closes;
        ready_has_event <= has_event || is_watched[3];
        sums <= {sums, is_watched[3] && new_id == watched_id};
        totals <= {totals, new_total};
    end

    wire our_running, our_open, other_running, other_open;
    wire [5:0] our_id, other_id;
    wire [10:0] our_slots, other_slots;
    assign {our_running, our_open, our_id, our_slots} = words[19*watched_row +: 19];
    assign {other_running, other_open, other_id, other_slots} = words[19*!watched_row +: 19];

    `GIVEN(watched_kind < 3 && sum_address == {watched_id, slot})
    `GIVEN(started || words == 0)
    `GIVEN((request_valid || !(merges || ends_batch)) && !(merges && ends_batch) && handler <= 8)
    // The pool lends no batch that is open.
    `GIVEN(!takes_free_id || !((our_open && free_id == our_id) || (other_open && free_id == other_id)))

    `CLAIM(is_ready_in_time, is_ready == (ready_valid && ready_row[0] == watched_row))
    `CLAIM(names_its_slot, !is_ready || (ready_id == id && ready_contents_others[slot] == ready_has_event))
    `CLAIM(stores_the_sum, !sums[5] || (sum_place_valid && sum_place_batch == watched_id
        && sum_place_slot == ACK_SLOT + slot && sum == totals[4*32 +: 32]))
    `CLAIM(keeps_the_sum, !(has_event && id == watched_id && sums[4:1] == 0) || stored_sum == total)
    `COVER(sums[5] && sums[4] && is_end[1] && other_open && sum != totals[3*32 +: 32])

    // The rest makes the claims inductive.
    `CLAIM(follows_the_row, {our_running, our_open, our_slots[slot]} == {running, open, has_event})
    `CLAIM(keeps_its_batch, (running || !open) && (open || !has_event) && (!open || our_id == id))
    `CLAIM(shares_no_batch, !(our_open && other_open && our_id == other_id))
endmodule

// The telemetry and the count of acknowledged bytes are left free.
module rnic_cc_programmable_program_engine_coalescer_rows (
    input clock, access_valid,
    input [23:0] access_qp,
    input changed_running, changed_is_open, changed_contents_banks_swapped, changed_has_newer_hops,
    input [5:0] changed_open_id,
    input [7:0] changed_contents_acked_hops, changed_contents_newer_hops,
    input [10:0] changed_contents_others,
    input [2:0] changed_contents_flagged_first,
    input [31:0] changed_acked_bytes,
    output current_running, current_is_open, current_contents_banks_swapped, current_has_newer_hops,
    output [5:0] current_open_id,
    output [7:0] current_contents_acked_hops, current_contents_newer_hops,
    output [10:0] current_contents_others,
    output [2:0] current_contents_flagged_first,
    output [31:0] current_acked_bytes, written_acked_bytes
);
    row_model #(.WIDTH(19)) rows (
        .clock, .valid(access_valid), .row(access_qp[0]),
        .changed({changed_running, changed_is_open, changed_open_id, changed_contents_others}),
        .current({current_running, current_is_open, current_open_id, current_contents_others})
    );
endmodule

// As `row_model`, for one word of any address. The others read as anything.
module rnic_cc_programmable_program_engine_coalescer_sums (
    input clock, access_valid,
    input [23:0] access_qp,
    input [31:0] changed,
    output [31:0] current,
    output reg [31:0] written
);
    (* anyconst *) wire [8:0] watched;
    (* anyseq *) wire [31:0] anything;
    reg [3:1] is_watched = 0;
    reg [31:0] word;

    assign current = is_watched[3] ? word : anything;

    always @(posedge clock) begin
        is_watched <= {is_watched, access_valid && access_qp[8:0] == watched};
        if (is_watched[3]) word <= changed;
        written <= changed;
    end
endmodule
