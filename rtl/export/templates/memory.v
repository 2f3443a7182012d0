
// One synchronous read port and one write port. The design never uses a word that is read while it is written.
module {{ name }}_memory #(
    parameter WIDTH = 1,
    parameter DEPTH = 2,
    parameter ADDRESS_BITS = 1,
    parameter FILE = ""
) (
    input clk,
    input read_en,
    input [ADDRESS_BITS-1:0] read_addr,
    output reg [WIDTH-1:0] read_data,
    input write_en,
    input [ADDRESS_BITS-1:0] write_addr,
    input [WIDTH-1:0] write_data
);
  (* no_rw_check *) reg [WIDTH-1:0] words[0:DEPTH-1];

  generate
    if (FILE == "") begin : cleared
      integer i;
      initial for (i = 0; i < DEPTH; i = i + 1) words[i] = {WIDTH{1'b0}};
    end else begin : loaded
`ifdef KERNSIL_MEMORY_DIR
      initial $readmemh({`KERNSIL_MEMORY_DIR, "/", FILE}, words);
`else
      initial $readmemh(FILE, words);
`endif
    end
  endgenerate

  always @(posedge clk) begin
    if (write_en) words[write_addr] <= write_data;
    if (read_en) read_data <= words[read_addr];
  end
endmodule
