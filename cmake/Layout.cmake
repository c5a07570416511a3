# The folders, and what each may include. docs/architecture.md says what they are for.

jit2onnx_list_families(families)

jit2onnx_folder(symbolic/support TORCH_IN neutral_state.cpp)
jit2onnx_folder(symbolic/ir USES symbolic/support TORCH_IN constant.cpp quantized_constant.cpp)
jit2onnx_folder(symbolic/target USES symbolic/ir)
jit2onnx_folder(symbolic/emit USES symbolic/target TORCH_IN complex.cpp fold.cpp)
jit2onnx_folder(symbolic/registry USES symbolic/emit TORCH_IN promotion.cpp)
jit2onnx_folder(symbolic/algorithms USES symbolic/registry)
jit2onnx_folder(symbolic/forms USES symbolic/algorithms TORCH_IN quantized/observers.cpp)
jit2onnx_folder(symbolic/ops USES symbolic/forms GENERATED ${families})

jit2onnx_folder(passes/report USES symbolic/emit TORCH_IN problems.cpp)
jit2onnx_folder(passes/trace USES passes/report TORCH EXCEPT call_site.cpp formula.cpp probes.cpp)
jit2onnx_folder(passes/program USES symbolic/forms passes/report)
jit2onnx_folder(passes/bridge USES passes/program TORCH EXCEPT anonymous_axes.cpp metadata.cpp)
jit2onnx_folder(passes/exported USES passes/bridge
  TORCH EXCEPT description.cpp expression.cpp expression_parser.cpp guard_search.cpp guards.cpp
  stand_ins.cpp)
jit2onnx_folder(passes/read USES passes/exported TORCH EXCEPT diagnosis.cpp mapped_file.cpp)
# GCC takes LibTorch's long tuples for the short ones that it keeps inline.
set_source_files_properties(passes/read/mobile_operators.cpp
  PROPERTIES COMPILE_OPTIONS -Wno-array-bounds)
jit2onnx_folder(passes/custom USES passes/bridge
  TORCH EXCEPT custom_node.cpp placeholder_number.cpp)
jit2onnx_folder(passes/lower USES passes/custom
  TORCH EXCEPT caches.cpp input_tensors.cpp results.cpp state.cpp)
jit2onnx_folder(passes/optimize USES symbolic/emit)
jit2onnx_folder(passes/compress USES symbolic/emit TORCH_IN weight_data.cpp)
jit2onnx_folder(passes/legalize USES symbolic/emit)
jit2onnx_folder(passes/write USES symbolic/ir TORCH EXCEPT default_attributes.cpp output_file.cpp output_paths.cpp)
jit2onnx_folder(passes/pipeline USES symbolic/ops passes/read passes/trace passes/lower
  passes/optimize passes/compress passes/legalize passes/write
  TORCH_IN pipeline.cpp)
jit2onnx_folder(passes/samples USES passes/lower TORCH)
jit2onnx_folder(passes/runtime USES passes/samples passes/write TORCH)
jit2onnx_folder(passes/verify USES passes/pipeline passes/runtime TORCH)

jit2onnx_folder(plugin/api USES passes/verify
  TORCH EXCEPT c_api.cpp library.cpp option_table.cpp progress.cpp torch_version.cpp)
jit2onnx_folder(plugin/torch_ops USES plugin/api TORCH)
jit2onnx_folder(plugin/command USES plugin/api
  TORCH_IN convert.cpp decompositions.cpp demands.cpp inspect.cpp misfit.cpp suggestion.cpp)
