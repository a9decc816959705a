// The timer scanner wakes a row that is due within a bounded time, whatever is stored for the
// others and whatever its RAMs held. Clocks on which a wake-up is refused do not count.
module scanner (input clock, store_valid, deadline_valid, is_ahead, wake_taken, input [1:0] stored_row);
    localparam BOUND = 22;

    (* anyconst *) wire [1:0] row;
    wire wake_valid;
    wire [23:0] wake_row;
    reg started = 0, due = 0;
    reg [4:0] waited = 0;

    // Time stands at 0, so a deadline of 0 has come and one of 1 has not.
    rnic_cc_events_pipeline_timers_scanner dut (
        .clock, .clear(!started), .now_ns(32'd0), .store_valid, .store_row({22'd0, stored_row}),
        .deadline_valid, .deadline_ns({31'd0, is_ahead}), .wake_valid, .wake_row, .wake_taken
    );

    wire stores = started && store_valid && stored_row == row;
    wire wakes = wake_valid && wake_row == row;
    always @(posedge clock) begin
        started <= 1;
        if (stores) due <= deadline_valid && !is_ahead;
        waited <= !due || stores || wakes ? 0 : waited + (!wake_valid || wake_taken);
    end

    `CLAIM(wakes_in_time, waited <= BOUND)
    `COVER(wakes && waited >= 14)
endmodule
