//go:build !race

package simsuite

const fixedSeeds, comparedSeeds, threadedSeeds = 5000, 1000, 10
