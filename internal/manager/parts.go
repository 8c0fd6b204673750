package manager

import (
	"context"
	"fmt"
	"net/http"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/hawser-cd/hawser/internal/controller/appproject"
	"github.com/hawser-cd/hawser/internal/project"
	"github.com/hawser-cd/hawser/internal/redact"
	"github.com/hawser-cd/hawser/internal/settings"
	"github.com/hawser-cd/hawser/internal/status"
)

// parts are what --controllers chooses from.
var parts = []struct {
	name  string
	setup func(context.Context, *shared) error
}{
	{"appproject", setupAppProject},
	{"server", setupServer},
}

// shared is what the parts have in common. It is built whichever of them run.
type shared struct {
	manager  ctrl.Manager
	options  *options
	redactor *redact.Redactor
	settings settings.Store
	projects project.Reader
}

func newShared(manager ctrl.Manager, o *options, redactor *redact.Redactor) (*shared, error) {
	s := &shared{
		manager:  manager,
		options:  o,
		redactor: redactor,
		settings: settings.Store{Reader: manager.GetClient(), Namespace: o.namespace},
		projects: project.Reader{Client: manager.GetClient(), Namespace: o.namespace},
	}
	return s, nil
}

func setupAppProject(_ context.Context, s *shared) error {
	return (&appproject.Reconciler{
		Client:    s.manager.GetClient(),
		Live:      s.manager.GetAPIReader(),
		Status:    status.NewWriter(s.manager, s.redactor),
		Namespace: s.options.namespace,
	}).SetupWithManager(s.manager)
}

func setupServer(ctx context.Context, s *shared) error {
	return serveHTTP(ctx, s.manager, s.options, http.NotFoundHandler())
}

func wire(ctx context.Context, manager ctrl.Manager, o *options, redactor *redact.Redactor) error {
	s, err := newShared(manager, o, redactor)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if !o.parts.Has(part.name) {
			continue
		}
		if err := part.setup(ctx, s); err != nil {
			return fmt.Errorf("setting up %s: %w", part.name, err)
		}
	}
	return nil
}

func partNames() []string {
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = part.name
	}
	return names
}
