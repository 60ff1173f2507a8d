package cli

import (
	"encoding/json"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/intact-el/intact/internal/manifest"
	"github.com/intact-el/intact/internal/report"
	"github.com/intact-el/intact/internal/state"
	"github.com/intact-el/intact/internal/version"
)

type build struct {
	Version     string `json:"version"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
	StateFormat int    `json:"state_format"`
}

func (b build) Render(p *report.Page) {
	p.Line("intact %s (%s, %s, state format %d)", b.Version, b.Go, b.Platform, b.StateFormat)
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return a.print(build{version.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH, state.Version})
		},
	}
}

func (a *app) manifestSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manifest", Short: "Print the JSON Schema of a manifest, for editors", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			encoder := json.NewEncoder(a.stdout)
			encoder.SetIndent("", "  ")
			return encoder.Encode(manifest.JSONSchema())
		},
	}
}
