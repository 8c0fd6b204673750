package manager

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/hawser-cd/hawser/internal/cluster"
	"github.com/hawser-cd/hawser/internal/controller/application"
	"github.com/hawser-cd/hawser/internal/controller/appproject"
	rendercontroller "github.com/hawser-cd/hawser/internal/controller/render"
	sourcecontroller "github.com/hawser-cd/hawser/internal/controller/source"
	synccontroller "github.com/hawser-cd/hawser/internal/controller/sync"
	"github.com/hawser-cd/hawser/internal/project"
	"github.com/hawser-cd/hawser/internal/redact"
	"github.com/hawser-cd/hawser/internal/render"
	"github.com/hawser-cd/hawser/internal/render/plugin"
	"github.com/hawser-cd/hawser/internal/server"
	"github.com/hawser-cd/hawser/internal/settings"
	"github.com/hawser-cd/hawser/internal/source"
	"github.com/hawser-cd/hawser/internal/status"
	"github.com/hawser-cd/hawser/internal/sync/engine"
)

// parts are what --controllers chooses from.
var parts = []struct {
	name  string
	setup func(context.Context, *shared) error
}{
	{"appproject", setupAppProject},
	{"source", setupSource},
	{"render", setupRender},
	{"sync", setupSync},
	{"application", setupApplication},
	{"server", setupServer},
}

// shared is what the parts have in common. It is built whichever of them run.
type shared struct {
	manager  ctrl.Manager
	options  *options
	redactor *redact.Redactor
	settings settings.Store
	projects project.Reader
	sources  *source.Store
	clusters *cluster.Registry
	renderer *render.Service
}

func newShared(manager ctrl.Manager, o *options, redactor *redact.Redactor) (*shared, error) {
	s := &shared{
		manager:  manager,
		options:  o,
		redactor: redactor,
		settings: settings.Store{Reader: manager.GetClient(), Namespace: o.namespace},
		projects: project.Reader{Client: manager.GetClient(), Namespace: o.namespace},
	}
	var err error
	if s.sources, err = source.New(source.Options{
		Path: filepath.Join(o.storagePath, "sources"), Client: manager.GetClient(), Namespace: o.namespace, Redactor: redactor,
	}); err != nil {
		return nil, err
	}
	if s.clusters, err = cluster.NewRegistry(manager.GetConfig(), s.settings, redactor); err != nil {
		return nil, err
	}
	plugins := plugin.NewRegistry(o.plugins)
	if s.renderer, err = render.New(render.Options{
		Sources: s.sources, Projects: s.projects, Settings: s.settings, Destinations: render.DestinationsOf(s.clusters),
		Flux: manager.GetAPIReader(), Plugins: plugins, Folder: filepath.Join(o.storagePath, "renders"),
	}); err != nil {
		return nil, err
	}
	return s, errors.Join(manager.Add(s.sources), manager.Add(s.clusters), manager.Add(plugins), manager.Add(s.renderer))
}

func setupAppProject(_ context.Context, s *shared) error {
	return (&appproject.Reconciler{
		Client:    s.manager.GetClient(),
		Live:      s.manager.GetAPIReader(),
		Status:    status.NewWriter(s.manager, s.redactor),
		Namespace: s.options.namespace,
	}).SetupWithManager(s.manager)
}

func setupSource(_ context.Context, s *shared) error {
	return (&sourcecontroller.Reconciler{
		Client:   s.manager.GetClient(),
		Store:    s.sources,
		Settings: s.settings,
		Redactor: s.redactor,
	}).SetupWithManager(s.manager)
}

func setupRender(_ context.Context, s *shared) error {
	return (&rendercontroller.Reconciler{
		Client:      s.manager.GetClient(),
		Service:     s.renderer,
		Projects:    s.projects,
		Settings:    s.settings,
		Redactor:    s.redactor,
		OnAPIChange: s.clusters.OnAPIChange,
	}).SetupWithManager(s.manager)
}

func setupSync(_ context.Context, s *shared) error {
	return (&synccontroller.Reconciler{Dependencies: engine.Dependencies{
		Projects: s.projects,
		Settings: s.settings,
		Clusters: s.clusters,
		Renderer: s.renderer,
		Redactor: s.redactor,
	}}).SetupWithManager(s.manager)
}

func setupApplication(_ context.Context, s *shared) error {
	return (&application.Reconciler{Namespace: s.options.namespace, Redactor: s.redactor}).SetupWithManager(s.manager)
}

func setupServer(ctx context.Context, s *shared) error {
	routes, err := server.New(s.manager, s.settings)
	if err != nil {
		return err
	}
	return serveHTTP(ctx, s.manager, s.options, routes)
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
