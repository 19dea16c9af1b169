"""Writes the twins, and what diffusers and transformers make of them, for the C++ tests."""

import argparse
import shutil
from pathlib import Path

import diffusers
import torch
import transformers

import encoder_references
import family_references
import file_references
import output_references
import picture_references
import pipeline_references
import pixart_references
import prompt_references
import scheduler_references
import task_references
import text_references


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device-tests", action="store_true", help="only what a GPU's tests need")
    arguments = parser.parse_args()
    for library in (diffusers, transformers):
        library.utils.logging.set_verbosity_error()
        library.utils.logging.disable_progress_bar()

    folder = arguments.folder
    shutil.rmtree(folder, ignore_errors=True)
    with torch.no_grad():
        pipeline_references.write_pictures(folder)
        task_references.write_tasks(folder)
        file_references.write_files(folder)
        pipeline_references.write_true_width_step(folder)
        pipeline_references.write_true_width_videos(folder)
        if not arguments.device_tests:
            output_references.write_decodes(folder)
            picture_references.write_files_and_resizes(folder)
            scheduler_references.write_schedules(folder)
            scheduler_references.write_unipc_paths(folder)
            text_references.write_token_ids(folder)
            prompt_references.write_cleaned_prompts(folder)
            pixart_references.write_pixart(folder)
            family_references.write_long_prompts(folder)
            family_references.write_real_shapes(folder)
            encoder_references.write_twins(folder)
            encoder_references.write_real_sizes(folder)
            encoder_references.write_real_encoders(folder)
            import lora_references  # noqa: PLC0415  (the GPU's bundle has no peft)

            adapters = lora_references.write_adapters(folder)
            import cache_references  # noqa: PLC0415  (last, because it changes diffusers)

            cache_references.write_caches(folder)
            cache_references.write_adapted_case(adapters)


if __name__ == "__main__":
    main()
