// Package driver runs one world's game code: components, commands, players, timers and the capture of checkpoints.
//
// It is a core: it has no clock, goroutine or I/O. GameState calls a method, catches its panic, and carries out the
// [Effects] that it left. Package world is the face that it shows to game code.
package driver
