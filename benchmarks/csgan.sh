#!/bin/sh
# The CS-GAN table of docs/accuracy.md. Usage: benchmarks/csgan.sh SITE OUT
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

row csgan --size 64
paper="--preset csgan-paper --size 32 --set student_kimg=0 --set checkpoints=1"
row logistic $paper --set cycle_weight=0 --set style_weight=0 --set latent_weight=0
row cycle $paper --set style_weight=0 --set latent_weight=0
row style $paper --set latent_weight=0
row latent $paper
