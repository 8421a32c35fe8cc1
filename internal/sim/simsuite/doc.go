// Package simsuite holds no code but tests: the scenarios with which greenroom runs its own runtime under package simtest.
package simsuite
