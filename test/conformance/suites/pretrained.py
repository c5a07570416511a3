"""Published weights, downloaded from Hugging Face, traced at one size and checked at another."""

import timm
import torch
import transformers
from case import case
from zoo import Named


@case(dynamic={0: [0, 2, 3]}, opset=18)
def resnet18():
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True)
    return model, [(torch.randn(1, 3, 224, 224),), (torch.randn(3, 3, 160, 192),)]


@case(dynamic={0: [0, 1], 1: [0, 1]}, opset=18)
def minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    batches = (
        ["A short one.", "Another"],
        ["Yes", "The file computes what the module computes.", "Or not"],
    )
    encoded = [tokenizer(texts, padding=True, return_tensors="pt") for texts in batches]
    model = Named(transformers.AutoModel.from_pretrained(name), "input_ids", "attention_mask")
    return model, [(batch["input_ids"], batch["attention_mask"]) for batch in encoded]
