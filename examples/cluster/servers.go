//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	nobody      = 65534
	processWait = time.Minute
)

// servers are a PostgreSQL and an etcd on loopback, with their data and all logs in one temporary folder.
type servers struct {
	dir                      string
	postgresURL, etcdAddress string

	postgresBin, postgresPort string
	postgres, etcd            *process
}

func startServers(ctx context.Context) (*servers, error) {
	initdb, initdbErr := findInitdb()
	_, etcdErr := exec.LookPath("etcd")
	if err := errors.Join(initdbErr, etcdErr); err != nil {
		return nil, fmt.Errorf("%w\nrun `apt-get install postgresql etcd-server`, or put other builds on PATH", err)
	}
	ports, err := freePorts(3)
	if err != nil {
		return nil, err
	}
	s := &servers{postgresBin: filepath.Dir(initdb), postgresPort: ports[0], etcdAddress: "127.0.0.1:" + ports[1]}
	s.dir, err = os.MkdirTemp("", "greenroom-cluster")
	if err != nil {
		return nil, err
	}
	if err = errors.Join(s.startEtcd(ports[2]), s.createPostgres()); err == nil {
		err = s.startPostgres(ctx)
	}
	if err != nil {
		s.stop()
		return nil, fmt.Errorf("%w (the logs are in %s)", err, s.dir)
	}
	return s, nil
}

func findInitdb() (string, error) {
	path, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && len(debian) > 0 {
		return slices.Max(debian), nil
	} else if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// freePorts chooses below the ports that the system hands out by itself, so that none is taken before its server starts or restarts.
func freePorts(n int) (ports []string, err error) {
	const lowest, highest = 10000, 19999
	for port := lowest + os.Getpid()*n%(highest-lowest-100); len(ports) < n; port++ {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err == nil {
			ports = append(ports, strconv.Itoa(port))
			_ = listener.Close() // it has accepted nothing
		} else if port >= highest {
			return nil, err
		}
	}
	return ports, nil
}

func (s *servers) startEtcd(peerPort string) (err error) {
	clients, peers := "http://"+s.etcdAddress, "http://127.0.0.1:"+peerPort
	s.etcd, err = s.start("etcd", exec.Command("etcd", "--data-dir", "etcd", "--initial-cluster", "default="+peers,
		"--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers), dieWithParent(syscall.SIGKILL))
	return err
}

// unprivileged is for PostgreSQL, which refuses to run as root.
func unprivileged() *syscall.SysProcAttr {
	attributes := dieWithParent(syscall.SIGQUIT)
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}

func (s *servers) createPostgres() error {
	password, file := rand.Text(), filepath.Join(s.dir, "password")
	s.postgresURL = fmt.Sprintf("postgres://game:%s@127.0.0.1:%s/postgres?sslmode=disable", password, s.postgresPort)
	err := os.WriteFile(file, []byte(password), 0o600)
	if err == nil && os.Geteuid() == 0 {
		err = errors.Join(os.Chown(s.dir, nobody, nobody), os.Chown(file, nobody, nobody))
	}
	if err != nil {
		return err
	}
	initdb, err := s.start("initdb", exec.Command(filepath.Join(s.postgresBin, "initdb"),
		"-D", "postgres", "-U", "game", "--pwfile", file, "-A", "password", "-E", "UTF8", "--locale=C", "--no-sync"), unprivileged())
	if err != nil {
		return err
	}
	<-initdb.exited
	return initdb.err
}

func (s *servers) startPostgres(ctx context.Context) (err error) {
	cmd := exec.Command(filepath.Join(s.postgresBin, "postgres"), "-D", "postgres", "-h", "127.0.0.1", "-p", s.postgresPort, "-k", "")
	s.postgres, err = s.start("postgres", cmd, unprivileged())
	if err != nil {
		return err
	}
	return await(ctx, "PostgreSQL to start", processWait, func() bool {
		status, _ := os.ReadFile(filepath.Join(s.dir, "postgres", "postmaster.pid"))
		return strings.HasPrefix(string(status), fmt.Sprintln(cmd.Process.Pid)) && strings.Contains(string(status), "\nready")
	})
}

// crashPostgres ends the server with no shutdown, so that it has to recover from its log.
func (s *servers) crashPostgres(ctx context.Context) error {
	s.postgres.end(syscall.SIGQUIT)
	pause(ctx, time.Second)
	return s.startPostgres(ctx)
}

func (s *servers) stop() {
	s.postgres.end(syscall.SIGQUIT)
	s.etcd.end(syscall.SIGKILL)
}

// process is a child process.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited is closed
}

func (s *servers) start(name string, cmd *exec.Cmd, attributes *syscall.SysProcAttr) (*process, error) {
	log, err := os.OpenFile(filepath.Join(s.dir, name+".log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = s.dir, log, attributes
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		if err := cmd.Wait(); err != nil {
			p.err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	return p, nil
}

func (p *process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// end sends a signal, and kills a process that outlasts it.
func (p *process) end(signal os.Signal) {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(signal) // it may have gone already
	defer time.AfterFunc(processWait, func() { _ = p.cmd.Process.Kill() }).Stop()
	<-p.exited
}
