//! `import-direction-enforcer`: lower layers do not import higher ones.

use super::mask::Language;
use super::python_imports::{self, place_of_file};
use super::source::{Finding, Source};

const SHARED_FOLDERS: [&str; 5] = ["shared", "lib", "utils", "components", "hooks"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layer<'a> {
    Shared,
    Feature(&'a str),
    App,
}

pub(crate) fn findings(source: &Source<'_>) -> Vec<Finding> {
    match source.language {
        Language::Script => in_script(source),
        Language::Python => in_python(source),
    }
}

fn layer_of<'a>(path: &[&'a str]) -> Option<Layer<'a>> {
    // The folders above `src` name a package, which may well be called `app` or `lib`.
    let path = &path[path.iter().rposition(|part| *part == "src").map_or(0, |index| index + 1)..];
    if let Some(index) = path.iter().position(|part| *part == "features") {
        return Some(Layer::Feature(path.get(index + 1).copied().unwrap_or_default()));
    }
    path.iter().find_map(|part| match *part {
        "app" => Some(Layer::App),
        _ => SHARED_FOLDERS.contains(part).then_some(Layer::Shared),
    })
}

/// The path that a specifier names within the project. `None` for a package, such as `firebase/app`.
fn resolve<'a>(folders: &[&'a str], specifier: &'a str) -> Option<Vec<&'a str>> {
    let mut parts = specifier.split('/').peekable();
    let mut path = match parts.peek()?.trim_start_matches(['@', '~', '#']) {
        "." | ".." => folders.to_vec(),
        first @ ("" | "src" | "features" | "app") => parts.next().map(|_| vec![first])?,
        _ => return None,
    };
    for part in parts {
        match part {
            "." => {}
            ".." => drop(path.pop()),
            name => path.push(name),
        }
    }
    Some(path)
}

fn in_script(source: &Source<'_>) -> Vec<Finding> {
    let Some(own) = layer_of(&source.folders) else {
        return Vec::new();
    };
    let mut findings = Vec::new();
    for word in ["import", "export", "require"] {
        for place in source.find_bare(word, r#"(?:([\w\s,*{}$]*?)\bfrom)?\s*\(?\s*['"`]( *)['"`]"#) {
            let specifier = source.original(word, &place, 2);
            let Some(path) = resolve(&source.folders, specifier) else {
                continue;
            };
            let is_types = is_only_types(place.1.get(1).map_or("", |names| names.as_str()))
                || path.iter().any(|part| part.split('.').any(|word| word == "types"));
            let rule = match (own, layer_of(&path)) {
                (Layer::Shared, Some(Layer::Feature(_) | Layer::App)) => {
                    "shared code imports neither `features/` nor `app/`"
                }
                (Layer::Feature(_), Some(Layer::App)) if !is_types => "a feature does not import `app/`",
                (Layer::Feature(name), Some(Layer::Feature(other)))
                    if !is_types && !name.is_empty() && name != other =>
                {
                    "a feature does not import another feature; move what they share to `shared/`"
                }
                _ => continue,
            };
            findings.push(Finding::new(place.0, format!("imports `{specifier}`, but {rule}")));
        }
    }
    findings
}

/// `type { A }` or `{ type A, type B }`.
fn is_only_types(names: &str) -> bool {
    let is_type = |name: &str| name.trim_start().strip_prefix("type").is_some_and(|rest| rest.starts_with([' ', '{']));
    let listed = names.trim().strip_prefix('{').and_then(|names| names.strip_suffix('}'));
    is_type(names) || listed.is_some_and(|listed| listed.split(',').filter(|name| !name.trim().is_empty()).all(is_type))
}

fn in_python(source: &Source<'_>) -> Vec<Finding> {
    let Some((own, own_module)) = place_of_file(source) else {
        return Vec::new();
    };
    let finding = |import: &python_imports::Import<'_>| {
        let (layer, module) = import.place(source)?;
        let is_dependencies = matches!(module, Some("deps" | "dependencies"));
        let rule = match (own, layer) {
            ("repositories", "services" | "routers") => "a repository imports neither services nor routers",
            ("services", "routers") if !is_dependencies => "a service does not import a router",
            // A package's `__init__.py` is where its routers are gathered.
            ("routers", "routers")
                if !is_dependencies
                    && !matches!(module, None | Some("utils" | "__init__" | "router"))
                    && module != own_module
                    && source.name != "__init__.py" =>
            {
                "a router does not import another router; move what they share to a service"
            }
            _ => return None,
        };
        Some(Finding::new(import.offset, format!("imports `{}`, but {rule}", import.path.join("."))))
    };
    python_imports::imports(source).iter().filter_map(finding).collect()
}

#[cfg(test)]
mod tests {
    use super::super::assert_findings;
    use super::*;

    #[test]
    fn scripts() {
        assert_findings(
            findings,
            &[
                ("src/shared/a.ts", "import { b } from '@/features/cart/b'", "shared code"),
                ("src/hooks/a.ts", "const b = require('../app/store')", "shared code"),
                ("src/lib/a.js", "export {\n  b,\n} from \"../features/cart\"", "shared code"),
                (
                    "src/lib/a.js",
                    "import app from 'firebase/app'\n// import '@/app/x'\nconst s = \"import '@/app/x'\"",
                    "",
                ),
                ("packages/app/src/utils/a.ts", "import { b } from '../lib/b'", ""),
                (
                    "src/features/cart/components/a.tsx",
                    "import b from '../hooks/b'\nimport c from '@/features/cart/c'",
                    "",
                ),
                ("src/features/cart/a.tsx", "await import('~/app/router')", "`app/`"),
                ("src/features/cart/a.tsx", "import { b } from '../user/b'", "another feature"),
                ("src/features/cart/a.tsx", "import { type B, c } from '../user/b'", "another feature"),
                (
                    "src/features/cart/a.tsx",
                    "import type { B } from '../user/b'\nimport { C } from '../user/types'",
                    "",
                ),
                ("src/app/components/a.tsx", "import { b } from '@/features/cart/b'", ""),
            ],
        );
    }

    #[test]
    fn python() {
        assert_findings(
            findings,
            &[
                ("app/repositories/a.py", "from app.services.user import UserService\n", "a repository"),
                ("app/repositories/a.py", "def f():\n    import app.routers.user as user\n", "a repository"),
                (
                    "app/repositories/a.py",
                    "# from app.services import a\nfrom google.ads.services import b\nfrom app.models import c\n",
                    "",
                ),
                ("app/services/a.py", "from ..routers import (\n    deps,\n    users,\n)\n", "a service"),
                ("app/services/a.py", "from app.routers.dependencies import get_db\n", ""),
                ("app/routers/a.py", "from .users import find\n", "another router"),
                ("app/routers/a.py", "from .utils import page\nfrom app.services import users\n", ""),
                ("app/routers/__init__.py", "from .users import router\n", ""),
            ],
        );
    }
}
