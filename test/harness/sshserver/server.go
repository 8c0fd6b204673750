// Package sshserver serves Git repositories on loopback with OpenSSH's sshd. It accepts one key
// of its own making, and for that key runs nothing but Git.
package sshserver

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/hawser-cd/hawser/test/harness/tools"
)

// Server starts one sshd for each connection, so that none outlives the test.
type Server struct {
	// ClientKey is the private key that may log in, in PEM form.
	ClientKey string

	dir, sshd, user string
	listener        net.Listener
	sessions        sync.WaitGroup
}

// New starts a server that keeps its keys in dir, which the caller removes.
func New(ctx context.Context, dir string) (*Server, error) {
	sshd, err := tools.SSHD.Path(ctx)
	if err != nil {
		// Only root has the folder on its PATH.
		if sshd = "/usr/sbin/sshd"; !exists(sshd) {
			return nil, err
		}
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	// As root sshd needs this folder, which only its service would create.
	if os.Geteuid() == 0 && exists("/run") {
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return nil, err
		}
	}
	s := &Server{dir: dir, sshd: sshd, user: me.Username}
	if err := s.configure(); err != nil {
		return nil, err
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	s.sessions.Go(func() { s.serve(ctx) })
	return s, nil
}

// NewKey returns a new private key in PEM form, and its public key.
func NewKey() (string, ssh.PublicKey, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return "", nil, err
	}
	key, err := ssh.NewPublicKey(public)
	return string(pem.EncodeToMemory(block)), key, err
}

// URL returns the address of the bare repository in a folder.
func (s *Server) URL(repository string) string {
	return fmt.Sprintf("ssh://%s@%s%s", s.user, s.listener.Addr(), repository)
}

// NewHostKey gives the server a new host key, and returns its line for known_hosts.
func (s *Server) NewHostKey() (string, error) {
	private, public, err := NewKey()
	if err != nil {
		return "", err
	}
	return knownhosts.Line([]string{s.listener.Addr().String()}, public), s.write("host_key", private)
}

// SetLFSAnswer sets what the command git-lfs-authenticate prints.
func (s *Server) SetLFSAnswer(answer string) error { return s.write("lfs", answer) }

// Stop closes the port, and waits for the sessions.
func (s *Server) Stop() {
	_ = s.listener.Close()
	s.sessions.Wait()
}

func (s *Server) configure() error {
	git, err := exec.LookPath("git")
	if err != nil {
		return err
	}
	private, public, err := NewKey()
	if err != nil {
		return err
	}
	s.ClientKey = private
	return errors.Join(
		s.write("authorized_keys", "restrict "+string(ssh.MarshalAuthorizedKey(public))),
		s.write("command", fmt.Sprintf(`export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null
case "$SSH_ORIGINAL_COMMAND" in
git-lfs-authenticate*) exec cat '%s/lfs' ;;
*) exec '%s' shell -c "$SSH_ORIGINAL_COMMAND" ;;
esac
`, s.dir, git)),
		s.write("sshd_config", fmt.Sprintf(`HostKey "%[1]s/host_key"
AuthorizedKeysFile "%[1]s/authorized_keys"
ForceCommand /bin/sh '%[1]s/command'
AuthenticationMethods publickey
AcceptEnv GIT_PROTOCOL
PermitUserRC no
StrictModes no
`, s.dir)),
	)
}

func (s *Server) serve(ctx context.Context) {
	for {
		connection, err := s.listener.Accept()
		if err != nil {
			return
		}
		socket, err := connection.(*net.TCPConn).File()
		_ = connection.Close()
		if err != nil {
			continue
		}
		s.sessions.Go(func() {
			defer func() { _ = socket.Close() }()
			session := exec.CommandContext(ctx, s.sshd, "-i", "-f", filepath.Join(s.dir, "sshd_config"), "-E", filepath.Join(s.dir, "log"))
			session.Stdin, session.Stdout = socket, socket
			_ = session.Run()
		})
	}
}

func (s *Server) write(name, content string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
