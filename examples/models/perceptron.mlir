// A model for IREE, with three dispatches. docs/find-the-dispatch-or-pass.md compiles and runs it.
func.func @main(%x: tensor<4x32xf32>, %w: tensor<32x32xf32>) -> tensor<4x32xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<4x32xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x32xf32>) -> tensor<4x32xf32>
  %first = linalg.matmul ins(%x, %w : tensor<4x32xf32>, tensor<32x32xf32>)
      outs(%zeros : tensor<4x32xf32>) -> tensor<4x32xf32>
  %hidden = math.tanh %first : tensor<4x32xf32>
  %second = linalg.matmul ins(%hidden, %w : tensor<4x32xf32>, tensor<32x32xf32>)
      outs(%zeros : tensor<4x32xf32>) -> tensor<4x32xf32>
  %sum = arith.addf %second, %x : tensor<4x32xf32>
  %y = linalg.softmax dimension(1) ins(%sum : tensor<4x32xf32>)
      outs(%empty : tensor<4x32xf32>) -> tensor<4x32xf32>
  return %y : tensor<4x32xf32>
}
