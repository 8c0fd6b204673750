package harness

import (
	"fmt"
	"os"
)

// BackUpEtcd copies etcd's data into the empty folder backup. The control plane is down meanwhile.
func (c *Cluster) BackUpEtcd(backup string) error {
	return c.whileStopped(func(data string) error { return os.CopyFS(backup, os.DirFS(data)) })
}

// RestoreEtcd restarts the control plane on the data in backup, at the same URL and with the same
// certificates. An empty folder gives a new cluster.
func (c *Cluster) RestoreEtcd(backup string) error {
	return c.whileStopped(func(data string) error {
		if err := os.RemoveAll(data); err != nil {
			return err
		}
		return os.CopyFS(data, os.DirFS(backup))
	})
}

func (c *Cluster) whileStopped(change func(data string) error) error {
	etcd, apiServer := c.controlPlane.Etcd, c.controlPlane.APIServer
	for _, step := range []func() error{apiServer.Stop, etcd.Stop, func() error { return change(etcd.DataDir) }, etcd.Start, apiServer.Start} {
		if err := step(); err != nil {
			return fmt.Errorf("restarting the control plane: %w", err)
		}
	}
	return nil
}
