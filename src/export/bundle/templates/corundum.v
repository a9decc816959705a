// The inline core for one port of Corundum's application block, on its `sync` streams. The ports have the names that
// they have in mqnic_app_block, so it takes the place of the assignments that join those streams there.
//
// The core reorders frames between QPs and adds its own, so the host's frames are completed here, as the core takes them,
// and the MAC's completions are discarded. Frames therefore get no PTP timestamps, in either direction.

`timescale 1ns / 1ps
`default_nettype none

module rnic_cc_corundum #(
    parameter TAG_WIDTH = 16,
    parameter TIMESTAMP_WIDTH = 96,
    parameter RX_USER_WIDTH = 97,
    // That of the export.
    parameter WIDTH = /* WIDTH */
) (
    input wire clk,
    input wire rst,

    input wire [WIDTH-1:0] s_axis_sync_tx_tdata,
    input wire [WIDTH/8-1:0] s_axis_sync_tx_tkeep,
    input wire s_axis_sync_tx_tvalid,
    output wire s_axis_sync_tx_tready,
    input wire s_axis_sync_tx_tlast,
    input wire [TAG_WIDTH:0] s_axis_sync_tx_tuser,
    output wire [WIDTH-1:0] m_axis_sync_tx_tdata,
    output wire [WIDTH/8-1:0] m_axis_sync_tx_tkeep,
    output wire m_axis_sync_tx_tvalid,
    input wire m_axis_sync_tx_tready,
    output wire m_axis_sync_tx_tlast,
    output wire [TAG_WIDTH:0] m_axis_sync_tx_tuser,
    output wire s_axis_sync_tx_cpl_ready,
    output wire [TIMESTAMP_WIDTH-1:0] m_axis_sync_tx_cpl_ts,
    output reg [TAG_WIDTH-1:0] m_axis_sync_tx_cpl_tag,
    output reg m_axis_sync_tx_cpl_valid,
    input wire m_axis_sync_tx_cpl_ready,

    input wire [WIDTH-1:0] s_axis_sync_rx_tdata,
    input wire [WIDTH/8-1:0] s_axis_sync_rx_tkeep,
    input wire s_axis_sync_rx_tvalid,
    output wire s_axis_sync_rx_tready,
    input wire s_axis_sync_rx_tlast,
    input wire [RX_USER_WIDTH-1:0] s_axis_sync_rx_tuser,
    output wire [WIDTH-1:0] m_axis_sync_rx_tdata,
    output wire [WIDTH/8-1:0] m_axis_sync_rx_tkeep,
    output wire m_axis_sync_rx_tvalid,
    input wire m_axis_sync_rx_tready,
    output wire m_axis_sync_rx_tlast,
    output wire [RX_USER_WIDTH-1:0] m_axis_sync_rx_tuser,

    input wire [11:0] s_axil_app_ctrl_awaddr,
    input wire s_axil_app_ctrl_awvalid,
    output wire s_axil_app_ctrl_awready,
    input wire [31:0] s_axil_app_ctrl_wdata,
    input wire [3:0] s_axil_app_ctrl_wstrb,
    input wire s_axil_app_ctrl_wvalid,
    output wire s_axil_app_ctrl_wready,
    output wire [1:0] s_axil_app_ctrl_bresp,
    output wire s_axil_app_ctrl_bvalid,
    input wire s_axil_app_ctrl_bready,
    input wire [11:0] s_axil_app_ctrl_araddr,
    input wire s_axil_app_ctrl_arvalid,
    output wire s_axil_app_ctrl_arready,
    output wire [31:0] s_axil_app_ctrl_rdata,
    output wire [1:0] s_axil_app_ctrl_rresp,
    output wire s_axil_app_ctrl_rvalid,
    input wire s_axil_app_ctrl_rready,
    output wire irq
);
    // A frame's last beat waits while the completion before it does.
    wire tx_ready, tx_error;
    wire may_complete = !s_axis_sync_tx_tlast || !m_axis_sync_tx_cpl_valid || m_axis_sync_tx_cpl_ready;
    assign s_axis_sync_tx_tready = tx_ready && may_complete;
    assign m_axis_sync_tx_tuser = {{TAG_WIDTH{1'b0}}, tx_error};
    assign s_axis_sync_tx_cpl_ready = 1'b1;
    assign m_axis_sync_tx_cpl_ts = {TIMESTAMP_WIDTH{1'b0}};

    always @(posedge clk) begin
        if (m_axis_sync_tx_cpl_ready) m_axis_sync_tx_cpl_valid <= 1'b0;
        if (s_axis_sync_tx_tvalid && s_axis_sync_tx_tready && s_axis_sync_tx_tlast) begin
            m_axis_sync_tx_cpl_valid <= 1'b1;
            m_axis_sync_tx_cpl_tag <= s_axis_sync_tx_tuser[TAG_WIDTH:1];
        end
        if (rst) m_axis_sync_tx_cpl_valid <= 1'b0;
    end

    // Corundum may stall received frames and the core cannot, so this queue keeps room for the beats that are inside it.
    wire [WIDTH-1:0] rx_tdata;
    wire [WIDTH/8-1:0] rx_tkeep;
    wire rx_tvalid, rx_tlast, rx_tuser;
    reg [WIDTH+WIDTH/8+1:0] rx_queue [0:31];
    reg [4:0] write_at, read_at;
    wire [4:0] queued = write_at - read_at;
    wire rx_error;
    assign s_axis_sync_rx_tready = queued < 5'd8;
    assign m_axis_sync_rx_tvalid = queued != 5'd0;
    assign {m_axis_sync_rx_tdata, m_axis_sync_rx_tkeep, m_axis_sync_rx_tlast, rx_error} = rx_queue[read_at];
    assign m_axis_sync_rx_tuser = {{RX_USER_WIDTH-1{1'b0}}, rx_error};

    always @(posedge clk) begin
        if (rx_tvalid) begin
            rx_queue[write_at] <= {rx_tdata, rx_tkeep, rx_tlast, rx_tuser};
            write_at <= write_at + 5'd1;
        end
        if (m_axis_sync_rx_tvalid && m_axis_sync_rx_tready) read_at <= read_at + 5'd1;
        if (rst) {write_at, read_at} <= 10'd0;
    end

    rnic_cc core (
        .clk(clk),
        .rst(rst),
        .init_done(),
        .irq(irq),
        .s_axis_tx_tdata(s_axis_sync_tx_tdata),
        .s_axis_tx_tkeep(s_axis_sync_tx_tkeep),
        .s_axis_tx_tvalid(s_axis_sync_tx_tvalid && may_complete),
        .s_axis_tx_tready(tx_ready),
        .s_axis_tx_tlast(s_axis_sync_tx_tlast),
        .s_axis_tx_tuser(s_axis_sync_tx_tuser[0]),
        .m_axis_tx_tdata(m_axis_sync_tx_tdata),
        .m_axis_tx_tkeep(m_axis_sync_tx_tkeep),
        .m_axis_tx_tvalid(m_axis_sync_tx_tvalid),
        .m_axis_tx_tready(m_axis_sync_tx_tready),
        .m_axis_tx_tlast(m_axis_sync_tx_tlast),
        .m_axis_tx_tuser(tx_error),
        .s_axis_rx_tdata(s_axis_sync_rx_tdata),
        .s_axis_rx_tkeep(s_axis_sync_rx_tkeep),
        .s_axis_rx_tvalid(s_axis_sync_rx_tvalid && s_axis_sync_rx_tready),
        .s_axis_rx_tlast(s_axis_sync_rx_tlast),
        .s_axis_rx_tuser(s_axis_sync_rx_tuser[0]),
        .m_axis_rx_tdata(rx_tdata),
        .m_axis_rx_tkeep(rx_tkeep),
        .m_axis_rx_tvalid(rx_tvalid),
        .m_axis_rx_tlast(rx_tlast),
        .m_axis_rx_tuser(rx_tuser),
        .s_axil_awaddr(s_axil_app_ctrl_awaddr),
        .s_axil_awvalid(s_axil_app_ctrl_awvalid),
        .s_axil_awready(s_axil_app_ctrl_awready),
        .s_axil_wdata(s_axil_app_ctrl_wdata),
        .s_axil_wstrb(s_axil_app_ctrl_wstrb),
        .s_axil_wvalid(s_axil_app_ctrl_wvalid),
        .s_axil_wready(s_axil_app_ctrl_wready),
        .s_axil_bresp(s_axil_app_ctrl_bresp),
        .s_axil_bvalid(s_axil_app_ctrl_bvalid),
        .s_axil_bready(s_axil_app_ctrl_bready),
        .s_axil_araddr(s_axil_app_ctrl_araddr),
        .s_axil_arvalid(s_axil_app_ctrl_arvalid),
        .s_axil_arready(s_axil_app_ctrl_arready),
        .s_axil_rdata(s_axil_app_ctrl_rdata),
        .s_axil_rresp(s_axil_app_ctrl_rresp),
        .s_axil_rvalid(s_axil_app_ctrl_rvalid),
        .s_axil_rready(s_axil_app_ctrl_rready),
        /* UNUSED */
    );
endmodule

`default_nettype wire
