#!/bin/sh
# The CS-GAN tables of docs/translators.md. Usage: benchmarks/csgan.sh SITE OUT
set -eu
site=$1 out=$2

mkdir -p "$out/strangers"
for person in 08 12 13 15 17; do
    ln -sfn "$NIGHTGATE_TEST_DATA/nir/$person" "$out/strangers/$person"
done

row() {
    name=$1
    shift
    nightgate train "$NIGHTGATE_TEST_DATA/portraits" --exclude '*profile*' --site "$site" \
        --out "$out/$name" --set mixed_precision=true "$@"
    nightgate evaluate "$out/$name" --strangers "$out/strangers" --out "$out/$name-report"
}

row csgan --size 128 --set student_kimg=0
python -m benchmarks.translations "$out/csgan" "$out/translators.jpg"

row plain --size 64 --set match_scenes=false --set colour_weight=0 --set cycle_weight=10 \
    --set latent_weight=5 --set identity_weight=10 --set learning_rate=0.0025 --set style_interval=4
paper="--preset csgan-paper --size 32 --set student_kimg=0 --set checkpoints=1"
row logistic $paper --set cycle_weight=0 --set style_weight=0 --set latent_weight=0
row cycle $paper --set style_weight=0 --set latent_weight=0
row style $paper --set latent_weight=0
row latent $paper
