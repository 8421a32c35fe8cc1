// Package driver runs one world's game code: components, commands, players, timers and mail.
//
// It is a core, with no clock, goroutine or I/O. There is one way in: GameState gives [World.Apply] an [Input], and
// carries out the [Outcome]. There is one way out: [World.Capture] takes the state for a checkpoint. The other exported
// methods either only read, or are called by game code during an input, through package world.
package driver
