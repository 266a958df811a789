import os
import subprocess
import sys


def test_loading_a_model_fetches_no_compiled_code_from_the_hub():
    ask = "import viscot.models; from transformers.integrations import hub_kernels as k; "
    ask += "print(k._kernels_enabled())"
    env = {name: value for name, value in os.environ.items() if name != "USE_HUB_KERNELS"}

    said = subprocess.run([sys.executable, "-c", ask], env=env, capture_output=True, text=True)

    assert said.stdout.strip() == "False", said.stderr
