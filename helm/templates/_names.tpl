{{/* Leaves room for a role, and for the hash that a StatefulSet puts in a label. */}}
{{- define "watchbill.name" -}}
{{- $name := ternary .Release.Name (printf "%s-watchbill" .Release.Name) (contains "watchbill" .Release.Name) -}}
{{- if gt (len $name) 42 }}{{ printf "%s-%s" (trunc 35 $name) (sha256sum $name | trunc 6) }}{{ else }}{{ $name }}{{ end -}}
{{- end }}

{{/* This and the next take the root and a role. With an empty role, they stand for the whole release. */}}
{{- define "watchbill.selector" -}}
app.kubernetes.io/name: watchbill
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "watchbill.metadata" -}}
{{- $root := first . -}}
name: {{ include "watchbill.name" $root }}{{ with last . }}-{{ . }}{{ end }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "watchbill.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* A ConfigMap's key cannot hold a slash. */}}
{{- define "watchbill.fileKey" -}}
{{ sha256sum . | trunc 8 }}-{{ regexReplaceAll "[^A-Za-z0-9._-]" . "_" | trunc 200 }}
{{- end }}

{{/* Helm reads every number as a float, and would print a million as 1e+06. */}}
{{- define "watchbill.text" -}}
{{ if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end }}
{{- end }}
