// The register port keeps to AXI4-Lite and answers every access, with resets at any time.
module registers (
    input clock, resets, open,
    input awvalid, wvalid, bready, arvalid, rready,
    input [11:0] awaddr, araddr,
    input [31:0] wdata, read_back, count_total,
    input [5:0] count_number,
    input [7:0] setting_address,
    input result_valid, result_refused
);
    reg started = 0;
    wire rst = resets || !started;
    wire awready, wready, bvalid, arready, rvalid, go;
    wire [1:0] bresp, rresp;
    wire [31:0] rdata;

    rnic_cc_registers_port dut (
        .clock, .rst, .open, .go, .result_valid, .result_refused, .read_back, .count_number, .count_total,
        .setting_address,
        .request_awaddr(awaddr), .request_awvalid(awvalid), .response_awready(awready),
        .request_wdata(wdata), .request_wvalid(wvalid), .response_wready(wready),
        .response_bresp(bresp), .response_bvalid(bvalid), .request_bready(bready),
        .request_araddr(araddr), .request_arvalid(arvalid), .response_arready(arready),
        .response_rdata(rdata), .response_rresp(rresp), .response_rvalid(rvalid), .request_rready(rready)
    );

    reg aw_waited = 0, w_waited = 0, ar_waited = 0, b_waited = 0, r_waited = 0;
    reg [1:0] last_bresp, last_rresp;
    reg [31:0] last_rdata;
    reg was_reset = 0, owes_write = 0, owes_read = 0, commanding = 0, write_stalled = 0;
    reg misaligned = 0;
    reg [11:0] last_araddr, last_awaddr;
    `PROBE(counter, 6, dut.counter)
    // Clocks without an answer, but for those in which a command runs or another counter is shown.
    reg [2:0] silence = 0;
    wire writes = awvalid && awready, reads = arvalid && arready;

    always @(posedge clock) begin
        started <= 1;
        was_reset <= rst;
        {last_araddr, last_awaddr} <= {araddr, awaddr};
        if (reads || writes) misaligned <= reads ? |araddr[1:0] : |awaddr[1:0];
        aw_waited <= !rst && awvalid && !awready;
        w_waited <= !rst && wvalid && !wready;
        ar_waited <= !rst && arvalid && !arready;
        b_waited <= !rst && bvalid && !bready;
        r_waited <= !rst && rvalid && !rready;
        {last_bresp, last_rresp, last_rdata} <= {bresp, rresp, rdata};
        owes_write <= !rst && (writes || (owes_write && !(bvalid && bready)));
        owes_read <= !rst && (reads || (owes_read && !(rvalid && rready)));
        commanding <= !rst && (go || commanding) && !result_valid;
        if (b_waited) write_stalled <= 1;
        if (rst || bvalid || rvalid) silence <= 0;
        else if ((owes_write && !commanding) || (owes_read && count_number == counter)) silence <= silence + 1;
    end

    `GIVEN((!aw_waited || (awvalid && awaddr == last_awaddr)) && (wvalid || !w_waited))
    `GIVEN(!ar_waited || (arvalid && araddr == last_araddr))
    `GIVEN(commanding || !result_valid)

    `CLAIM(is_silent_after_reset, !was_reset || !(bvalid || rvalid))
    `CLAIM(takes_address_with_data, writes == (wvalid && wready))
    `CLAIM(takes_one_at_a_time, !(writes && reads) && !((writes || reads) && (owes_write || owes_read)))
    `CLAIM(answers_only_when_asked, (owes_write || !bvalid) && (owes_read || !rvalid))
    `CLAIM(holds_write_response, !b_waited || (bvalid && bresp == last_bresp))
    `CLAIM(holds_read_response, !r_waited || (rvalid && rresp == last_rresp && rdata == last_rdata))
    `CLAIM(never_says_exokay, !(bvalid && bresp[0]) && !(rvalid && rresp[0]))
    `CLAIM(refuses_misaligned, !misaligned || (!(bvalid && !bresp[1]) && !(rvalid && !rresp[1]) && !go))
    `CLAIM(answers_in_time, silence <= 6)
    `COVER(write_stalled && r_waited && rready && rresp == 0)
endmodule
