// Package simharbor tests simtest as a game's authors would use it: on a small game with ten bugs, each behind a switch.
package simharbor
