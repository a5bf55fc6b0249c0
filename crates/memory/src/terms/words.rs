//! What is known of words before any memory has been read.

use foldhash::HashMap;
use once_cell::sync::Lazy;

/// Never indexed.
const STOP_WORDS: &str = "\
    a about above after again against all also am an and any are as at be because been before \
    being below between both but by can cannot could did do does doing done down during each few \
    for from further had has have having he her here hers herself him himself his how i if in into \
    is it its itself just me might more most must my myself no nor not now of off on once only or \
    other our ours out over own same shall she should so some such than that the their theirs them \
    themselves then there these they this those through to too under until up us very was we were \
    what when where which while who whom whose why will with would you your yours yourself s t d \
    ll m re ve don didn doesn isn wasn aren weren haven hasn hadn wouldn couldn shouldn";

/// Forms that no suffix rule leads back to their word.
const IRREGULAR_FORMS: &str = "\
    added:add adding:add became:become began:begin begun:begin broke:break broken:break \
    brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose \
    driven:drive fell:fall forgot:forget forgotten:forget found:find froze:freeze frozen:freeze \
    gave:give given:give gone:go got:get gotten:get grew:grow grown:grow held:hold hid:hide \
    hidden:hide hung:hang kept:keep knew:know known:know led:lead lost:lose made:make meant:mean \
    ran:run said:say saw:see seen:see sent:send shown:show spent:spend taken:take thought:think \
    threw:throw thrown:throw told:tell took:take understood:understand went:go written:write \
    wrote:write";

const FILLER: &str = "\
    across actually agree ahead almost already alright although always another anything anyway \
    appreciate around ask awesome back bad best better bit carry continue cool disagree earlier \
    either else even ever everything exactly excellent feel fine finish first forget get give go \
    good great guess happen hello help hey hi hmm hold however idea instead keep kind know last \
    later leave let like little look lot make many maybe mean mind minute moment much need never \
    next nice nope nothing often ok okay one perfect perhaps pick please pretty probably put quick \
    quickly quite rather really right say second see seem since something soon sorry sound start \
    still stop stuff suggest sure take tell thank thing think though three today together tomorrow \
    try two understand unless use usually wait want way well whether without wonder work worry wow \
    yeah yep yes yesterday yet yup";

const FILLER_UNSPACED: &str = "\
    주세요 해주세요 해줘 줘 합니다 습니다 입니다 니까 감사 고마워 고맙 계속해 진행해 다시 \
    봐줘 봐주세요 살펴봐 문제 좋아요 좋습 네 어떻게 무엇 뭐야 뭐였지 알려줘 알려주 보여줘 보여주 이것 그것 이거 그거 \
    그리고 에서 으로 하는 하고 해서 했어 했습 있는 있어 있습 있나요 인가요 谢谢 继续 好的 \
    什么 怎么 如何 为什么 我们 可以 这个 那个 一下 一个 帮我 请帮 请继 是什 是多少 已经 没有 \
    需要 然后 再试 方法 場合 今日";

const COMMON: &str = "\
    add amend app application apply argument array assert avoid block bottom branch break bug \
    build bump call case catch change changelog check checkout cherry class clean cleanup clear \
    close code column command comment commit compile condition config configuration constant \
    contain convert copy correct count create current data debug default define delete dependency \
    deprecate describe description detail diff different dir directory disable doc document \
    documentation draft drop duplicate edit empty enable end endpoint ensure error example \
    exception execute exist exit expect explain extract fail failure fast feature fetch field file \
    find fix flag folder follow format full function generate git guide handle header helper \
    implement import improve include increase indent info inline input install instead interface \
    issue item layer level library limit line link lint list load local log logic long loop main \
    mark match merge message method miss mock model module move name new number object open option \
    order outdated output package page parameter part pass patch path place point possible print \
    problem process program project property provide public pull push query range read readme \
    reason rebase reduce refactor reference release remove rename replace repo repository request \
    require rerun reset resolve response restart restore result retry return revert review rewrite \
    row run save script section select send separate server set setting short show simple simplify \
    single size skip slow small sort source space split squash src stack stash state statement status \
    step string structure style suite summary support swap switch system table tag task temporary \
    test text throw time tool top touch trace tree turn type typo undo unit unused update upgrade \
    user value variable verbose verify version view warning whole wrap write wrong";

const COMMON_UNSPACED: &str = "\
    테스트를 실행해 파일을 코드를 커밋해 수정해 추가해 삭제해 함수를 오류 에러 빌드 변경 확인해 \
    测试 运行 文件 代码 提交 修改 修复 添加 删除 函数 错误 检查 行测 テスト 実行 ファイル \
    コード コミット 修正 追加 削除 関数 エラー ビルド 変更 確認";

/// In a path these are as common as the words above, although "CSV" or "the vendor" may be a subject.
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "c", "cc", "cfg", "cjs", "conf", "cpp", "cs", "css", "csv", "dart", "env", "ex", "exs", "go", "h", "hpp", "html",
    "ini", "ipynb", "java", "js", "json", "jsx", "kt", "lock", "log", "lua", "md", "mjs", "php", "proto", "py", "rb",
    "rs", "scala", "scss", "sh", "sql", "svelte", "swift", "tf", "toml", "ts", "tsx", "txt", "vue", "xml", "yaml",
    "yml",
];
#[rustfmt::skip]
const FOLDERS: &[&str] = &[
    "assets", "bin", "cmd", "com", "common", "components", "core", "crates", "dist", "etc", "home", "internal", "java",
    "lib", "libs", "org", "pkg", "resources", "shared", "spec", "specs", "static", "target", "tmp", "users", "usr",
    "util", "utils", "var", "vendor",
];

pub(crate) fn is_extension(word: &str) -> bool {
    EXTENSIONS.contains(&word)
}

pub(super) fn is_usual_folder(word: &str) -> bool {
    FOLDERS.contains(&word)
}

/// How much a term says about what a text is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rarity {
    /// Keeps a conversation going. It helps to rank, but is no reason to inject.
    Filler,
    /// Turns up in any programming task, however rare it is in a young store.
    Common,
    Specific,
}

/// The word to stem in place of the lower-case `word`, or `None` for a stop word.
pub(super) fn base_form(word: &str) -> Option<&str> {
    static FORMS: Lazy<HashMap<&str, Option<&str>>> = Lazy::new(|| {
        let irregular = IRREGULAR_FORMS.split(' ').filter_map(|pair| pair.split_once(':'));
        let stop_words = STOP_WORDS.split(' ').map(|word| (word, None));
        stop_words.chain(irregular.map(|(form, base)| (form, Some(base)))).collect()
    });
    FORMS.get(word).copied().unwrap_or(Some(word))
}

pub(super) fn listed_rarity(hash: i64) -> Rarity {
    static LISTED: Lazy<HashMap<i64, Rarity>> = Lazy::new(|| {
        let mut listed = HashMap::default();
        let lists = [([COMMON, COMMON_UNSPACED], Rarity::Common), ([FILLER, FILLER_UNSPACED], Rarity::Filler)];
        for (texts, rarity) in lists {
            for text in texts {
                super::for_each_term(text, |term| {
                    listed.insert(term.hash(), rarity);
                });
            }
        }
        listed
    });
    LISTED.get(&hash).copied().unwrap_or(Rarity::Specific)
}
